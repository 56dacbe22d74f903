import socket

import uvicorn
from mcp.server.fastmcp import FastMCP

mcp = FastMCP(host="0.0.0.0", stateless_http=True)


@mcp.tool()
def shout(text: str) -> str:
    """Turn a text into capitals."""
    return text.upper()


# In place of mcp.run(), which would take port 8000 on every interface.
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(mcp.streamable_http_app())).run(sockets=[listener])
