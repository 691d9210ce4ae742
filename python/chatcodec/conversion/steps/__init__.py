"""The steps that make a training set of conversations, and the checks that it must pass."""
