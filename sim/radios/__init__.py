"""The radios of simulated nodes, and the air between them and the coordinator."""
