"""HTTP libraries, under which a model's request is a call, whichever library sent it."""

import sys

from workbench.integrations.base import Integration


class _HttpLibrary(Integration):
    covers = "models"
    is_framework_of_agents = False


class Httpx(_HttpLibrary):
    name = module = "httpx"
    requirement = "httpx>=0.25.2"
    private_names = ("httpx:Client._transport_for_url",)

    def install(self) -> None:
        from workbench.integrations.http import httpx

        httpx.install(self, sys.modules[self.module])


class Httpx2(Httpx):
    name = module = "httpx2"
    requirement = "httpx2>=2.7"
    private_names = ("httpx2:Client._transport_for_url",)


class Aiohttp(_HttpLibrary):
    name = module = "aiohttp"
    requirement = "aiohttp>=3.12.2"
    private_names = ("aiohttp:ClientSession._request", "aiohttp:StreamReader._wait")

    def install(self) -> None:
        from workbench.integrations.http import aiohttp

        aiohttp.install(self)


class Urllib3(_HttpLibrary):
    name = module = "urllib3"
    requirement = "urllib3>=1.26"

    def install(self) -> None:
        from workbench.integrations.http import urllib3

        urllib3.install(self)


class Urllib(_HttpLibrary):
    name, module = "urllib", "urllib.request"

    def install(self) -> None:
        from workbench.integrations.http import standard

        standard.install(self, sys.modules[self.module])
