import pytest

from tests.coordinator.tables.transit.reading import reader


@pytest.fixture
def read(tmp_path):
    """Saves a text or a frame as CSV, and reads its records."""
    return reader(tmp_path)
