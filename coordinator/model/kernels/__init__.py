"""The covariance of the default model, as a list of parts."""
