"""One exchange with a model, from either side: requests, replies, streams and errors."""
