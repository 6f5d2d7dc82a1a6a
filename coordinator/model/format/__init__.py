"""A model as bytes: the experts' encoding, the model's file, and its export as C."""
