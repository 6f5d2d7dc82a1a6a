"""From cells to local times."""
