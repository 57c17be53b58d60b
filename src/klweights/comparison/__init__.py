"""Methods side by side: on hypotheses about one sample, or on models already fitted."""
