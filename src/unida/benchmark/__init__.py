"""Running methods over tasks with known truths, and tabulating the scores."""
