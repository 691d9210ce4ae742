"""The formats that are sent to a model. Each is a reader, a writer and a stream."""
