"""The commands. They parse and print; heavy imports wait until one runs."""
