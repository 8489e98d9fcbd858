"""The REST client's errors."""


class CloudifyClientError(Exception):
    def __init__(self, message: str, status_code: int = -1) -> None:
        super().__init__(f"{status_code}: {message}" if status_code > 0 else message)
        self.message = message
        self.status_code = status_code
