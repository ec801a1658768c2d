"""What holds on every library: dtypes, promotion, the policy, shapes and the primitives."""
