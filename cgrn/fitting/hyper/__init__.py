"""Networks whose centres and metric are learned."""
