"""A turn of work, and a view of which trajectory it went to."""

from trajectories import api


def work(session, request, name):
    session.prompt(request)
    session.write(name, request)
    session.stop()
    return session


def files_by_title(repo):
    project = repo.project()
    return {
        each.title: api.story(project, each.id).files for each in api.list_trajectories(project)
    }
