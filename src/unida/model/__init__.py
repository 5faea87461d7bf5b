"""Saved predictors, their answers, and their ONNX export."""
