"""The methods of `Client`, one class for each topic."""
