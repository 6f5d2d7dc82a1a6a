"""The coordinator's side of LoRaWAN: network servers, allowances, and releases in few frames."""
