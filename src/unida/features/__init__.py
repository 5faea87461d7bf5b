"""timm models cut into a frozen trunk and a trainable tail, and the cache of trunk outputs."""
