"""The two Faust agents."""
