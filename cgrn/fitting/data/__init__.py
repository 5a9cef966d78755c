"""From rows of samples to what every solver needs: sites, their span, polynomials and metrics."""
