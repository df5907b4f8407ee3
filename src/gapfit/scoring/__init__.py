"""What the scores of every outcome family share."""
