"""Transit tomography: from tap-in and tap-out records to loads on every link."""
