"""Stand-ins for a LoRaWAN modem and a network server, for the simulator and for rehearsals."""
