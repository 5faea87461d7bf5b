"""The run folder, its formats and its labels."""
