"""What a method's author writes, and what the method is shown."""
