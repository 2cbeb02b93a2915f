"""Placing and correcting landmarks in the browser."""
