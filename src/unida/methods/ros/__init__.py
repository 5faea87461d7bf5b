"""ROS: Bucci, Loghmani and Tommasi, "On the Effectiveness of Image Rotation for Open Set Domain Adaptation", 2020."""

from unida.methods.ros.method import Ros

__all__ = ["Ros"]
