"""The API's routes for `wakeline profile`: /profiles."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from console.web.api import schemas
from console.web.api.request_body import RequestBody
from console.web.api.routing import api_router, same_as
from console.web.scope import site_of
from wakeline.common.errors import BadInput
from wakeline.operations import profiles

router = api_router("profiles")


class NewProfile(RequestBody):
    name: str = Field(description="Letters, digits, - and _.", examples=["work"])
    clone_all: str | None = Field(None, description="A profile to copy. Its jobs are copied paused.")


@router.get("/profiles", response_model=list[schemas.ListedProfile], openapi_extra=same_as("profile list"))
def list_profiles(request: Request) -> Response:
    return JSONResponse([listed.public() for listed in profiles.list_profiles(site_of(request).home)])


@router.post(
    "/profiles",
    status_code=201,
    response_model=schemas.CreatedProfile,
    openapi_extra=same_as("profile create"),
)
def create_profile(request: Request, new: NewProfile) -> Response:
    site = site_of(request)
    if new.clone_all is None:
        return JSONResponse(profiles.create_profile(site.home, new.name).public(), 201)
    source = site.context(profiles.find_profile(site.home, new.clone_all).name)
    return JSONResponse(profiles.clone_profile(source, new.name).public(), 201)


@router.post(
    "/profiles/{name}/use", response_model=schemas.ProfileResponse, openapi_extra=same_as("profile use")
)
def use_profile(request: Request, name: str) -> Response:
    """Makes it the profile of commands and requests that name none."""
    profile = profiles.use_profile(site_of(request).home, name)
    return JSONResponse({"name": profile.name, "path": str(profile.root)})


@router.delete(
    "/profiles/{name}", response_model=schemas.DeletedProfile, openapi_extra=same_as("profile delete")
)
def delete_profile(
    request: Request,
    name: str,
    yes: Annotated[bool, Query(description="Nothing is deleted without it.")] = False,
) -> Response:
    """Deletes the profile's folder, with its workspace and .env, and its jobs, runs and messages."""
    home = site_of(request).home
    profile = profiles.deletable(home, name)
    if not yes:
        raise BadInput(
            f"this deletes {profile.root} and all its jobs", "Add ?yes=true if you mean it.", field="yes"
        )
    return JSONResponse(profiles.delete_profile(home, name).public())
