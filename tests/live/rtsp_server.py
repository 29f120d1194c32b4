"""GStreamer's RTSP server, for the system's Python. It takes a stream at /rov, and writes its pictures to a file."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
factory = GstRtspServer.RTSPMediaFactory(transport_mode=GstRtspServer.RTSPTransportMode.RECORD, latency=0)
factory.set_launch(f"( rtph264depay name=depay0 ! {sys.argv[1]} )")
server.get_mount_points().add_factory("/rov", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
