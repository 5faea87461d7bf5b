"""The report and the review app, which share their components."""
