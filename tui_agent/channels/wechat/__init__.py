"""WeChat, over the iLink bot API."""
