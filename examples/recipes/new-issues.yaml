# Lists the new issues and pull requests of a repository on GitHub. No model and no container is needed.
jobs:
  - id: new-issues
    schedule:
      kind: url
      url: https://api.github.com/repos/OWNER/NAME/issues?state=all&per_page=100
      json: $
      items: id
    text: "New issues:"
    deliver: origin
