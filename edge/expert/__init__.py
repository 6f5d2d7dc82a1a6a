"""Reads an expert's bytes and predicts from them. `decoder.py` is the way in."""
