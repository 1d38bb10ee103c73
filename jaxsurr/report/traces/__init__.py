"""The chapters about signals in time: a replay, and a dynamic model."""
