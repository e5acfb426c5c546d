"""What is known of a sensor, and where it is kept."""
