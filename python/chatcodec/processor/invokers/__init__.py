"""The ways to call a model: the base class, and one module for each official SDK."""
