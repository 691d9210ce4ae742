"""What applications keep on disk: transcripts and exports. They are only read."""
