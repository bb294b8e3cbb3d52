"""Steps for rows that belong together: matched sets, random intercepts and working correlations."""
