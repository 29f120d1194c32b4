"""A ROS 2 node that restores a camera's images. It has not been run under ROS.

python3 ros2_node.py --ros-args -r image:=/camera/image_raw -p strength:=0.9
"""

import rclpy
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

import unmurk


class Restorer(Node):
    def __init__(self):
        super().__init__("unmurk")
        self.bridge = CvBridge()
        self.enhancer = unmurk.LiveEnhancer(strength=self.declare_parameter("strength", 1.0).value, threads=1)
        self.publisher = self.create_publisher(Image, "image_restored", 1)
        # Only the newest image waits, so a slow computer drops frames and does not fall behind.
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(Image, "image", self.restore, newest)

    def restore(self, message):
        seconds = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        frame = self.bridge.imgmsg_to_cv2(message, "rgb8")
        # Some drivers leave the stamp at zero; the frame is then timed by this call.
        restored = self.bridge.cv2_to_imgmsg(self.enhancer(frame, seconds or None), "rgb8")
        restored.header = message.header
        self.publisher.publish(restored)


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(Restorer())
