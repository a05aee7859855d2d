"""What is measured. Nothing here knows of the stages or of the test set."""
