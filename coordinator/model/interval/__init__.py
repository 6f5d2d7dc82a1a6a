"""The 90% interval, from errors at sites that were held out."""
