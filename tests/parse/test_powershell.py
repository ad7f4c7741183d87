import pytest

from tests.support.sample_sightings import called, stored
from trajectories.settings import Privacy


@pytest.mark.parametrize(
    "command",
    [
        "echo $env:API_TOKEN",
        "$env:API_TOKEN",
        '"It is ${Env:DB_PASSWORD}"',
        'Write-Host "Key: $($env:API_KEY)"',
        "[Environment]::GetEnvironmentVariable('API_TOKEN', 'User')",
        "Get-ChildItem Env: | Format-Table",
        "gci env:*",
        "Get-Secret -Name db -AsPlainText",
        r"Get-Content .\config\secrets.yaml",
        r"type C:\Users\me\.aws\credentials; npm start",
        r"(Get-Content -Path '.\config\secrets.yaml' -Raw).Trim()",
        r"[IO.File]::ReadAllText('config\secrets.yaml')",
        r"Set-Content -Path .\app\.env -Value 'A=letmein'",
        r"'A=letmein' | Out-File app\.env",
        'cmd /c "echo %API_TOKEN%"',
    ],
)
def test_what_shows_a_secret_is_not_kept(command):
    assert "letmein" not in stored(called("PowerShell", {"command": command}, "letmein"))


def test_powershell_that_another_shell_starts():
    command = r'powershell.exe -NoProfile -Command "Get-Content config\secrets.yaml; ./run"'
    assert "letmein" not in stored(called("Bash", {"command": command}, "letmein"))


@pytest.mark.parametrize("command", ["echo $env:PATH", "$env:API_TOKEN = $t; node app.js"])
def test_other_output_is_kept(command):
    assert "hello" in stored(called("PowerShell", {"command": command}, "hello"))


def test_excluded_paths_with_backslashes():
    privacy = Privacy(exclude_paths=["customers/"])
    for command in (r"Get-Content customers\a.csv", r"python load.py .\customers\a.csv"):
        assert called("PowerShell", {"command": command}, "Ann", privacy=privacy) == []
    assert called("Read", {"file_path": r"customers\a.csv"}, "Ann", privacy=privacy) == []
    listed = stored(
        called("PowerShell", {"command": "./scan"}, "ok\ncustomers\\a.csv", privacy=privacy)
    )
    assert "ok" in listed
    assert "a.csv" not in listed
