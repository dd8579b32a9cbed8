"""What a checkout needs and the wheel does not."""
