"""What applications keep on disk: transcripts and exports."""
