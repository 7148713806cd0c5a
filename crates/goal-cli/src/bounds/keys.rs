//! The usual places for keys, and the variables that hold them.

use std::fs;
use std::path::{Path, PathBuf};

use goal_settings::AgentName;

use crate::agent::needs::OwnPlaces;
use crate::error::{Error, Result};
use crate::sandbox::{Access, Policy};

/// In the user's home. One in `.config` is also looked for in XDG_CONFIG_HOME.
const PLACES: &[&str] = &[
    // ssh, gpg and stores of passwords.
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".config/op",
    ".config/sops",
    ".config/Bitwarden",
    ".netrc",
    ".pgpass",
    ".vault-token",
    ".Xauthority",
    // Shell histories, which hold whatever was once typed, a hidden check included.
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    // Clouds.
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".fly",
    ".boto",
    ".s3cfg",
    ".config/doctl",
    ".config/gcloud",
    ".config/hcloud",
    ".config/netlify",
    ".config/rclone",
    ".config/temporalio",
    "Library/Application Support/temporalio",
    ".config/.wrangler",
    ".local/share/com.vercel.cli",
    ".pulumi/credentials.json",
    ".terraform.d/credentials.tfrc.json",
    // Forges.
    ".git-credentials",
    ".config/git/credentials",
    ".cache/git/credential",
    ".git-credential-cache",
    ".config/gh",
    ".config/glab-cli",
    ".config/hub",
    ".config/tea",
    // Registries.
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".docker",
    ".config/containers/auth.json",
    ".config/composer/auth.json",
    ".config/pypoetry/auth.toml",
    ".local/share/uv/credentials",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".gem/credentials",
    ".pypirc",
    // Browsers and mail.
    ".mozilla",
    ".thunderbird",
    ".config/mozilla",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/google-chrome",
    ".config/microsoft-edge",
    ".config/vivaldi",
    ".var/app",
    "snap/chromium",
    "snap/firefox",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
    "Library/Cookies",
    "Library/Mail",
    "Library/Safari",
];
/// Claude Code keeps its sign-in in the macOS keychains, so they are hidden from all but it.
pub const KEYCHAINS: &str = "Library/Keychains";
/// Variables that move one of those places, each with the keys' path below it.
const MOVED: [(&str, &str); 13] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AZURE_CONFIG_DIR", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("CHROME_CONFIG_HOME", "chromium"),
    ("CHROME_CONFIG_HOME", "google-chrome"),
    ("CLOUDSDK_CONFIG", ""),
    ("DOCKER_CONFIG", ""),
    ("GH_CONFIG_DIR", ""),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("TEMPORAL_CONFIG_FILE", ""),
    ("TEMPORAL_TLS_CLIENT_KEY_PATH", ""),
];
/// These also say where packages come from, so they are hidden only if they hold a credential.
const MIXED_FILES: [&str; 8] = [
    NPM_SETTINGS,
    ".bundle/config",
    ".bunfig.toml",
    ".config/pnpm/rc",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".nuget/NuGet/NuGet.Config",
    ".yarnrc.yml",
];
const NPM_SETTINGS: &str = ".npmrc";
/// In lower case. Bundler names a credential after its host, as in `BUNDLE_GEMS__EXAMPLE__COM`.
const CREDENTIAL_WORDS: [&str; 5] = ["__com:", "_auth", "authident", "password", "token"];

/// A `*` at an end stands for anything.
const VARIABLES: &[&str] = &[
    // The way to other programs.
    "DBUS_SESSION_BUS_ADDRESS",
    "GIT_ASKPASS",
    "GPG_AGENT_INFO",
    "SSH_AGENT_PID",
    "SSH_ASKPASS",
    "SSH_AUTH_SOCK",
    "VSCODE_GIT_*",
    "VSCODE_IPC_HOOK_CLI",
    // Forges.
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "BITBUCKET_APP_PASSWORD",
    "BITBUCKET_TOKEN",
    "CI_JOB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GH_PAT",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_PAT",
    "GITHUB_PERSONAL_ACCESS_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_PRIVATE_TOKEN",
    "GITLAB_TOKEN",
    "GL_TOKEN",
    "HOMEBREW_GITHUB_API_TOKEN",
    "SYSTEM_ACCESSTOKEN",
    // The server that runs a fleet's plans.
    "TEMPORAL_API_KEY",
    "TEMPORAL_CODEC_AUTH",
    "TEMPORAL_GRPC_META_*",
    "TEMPORAL_TLS_CLIENT_*",
    // Clouds.
    "ARM_ACCESS_KEY",
    "ARM_CLIENT_SECRET",
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN_*",
    "AWS_CONTAINER_*",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECURITY_TOKEN",
    "AWS_SESSION_TOKEN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_CLIENT_CERTIFICATE_*",
    "AZURE_CLIENT_SECRET",
    "AZURE_DEVOPS_EXT_PAT",
    "AZURE_STORAGE_CONNECTION_STRING",
    "AZURE_STORAGE_KEY",
    "CF_API_TOKEN",
    "CLOUDFLARE_API_*",
    "CLOUDSDK_AUTH_*",
    "DIGITALOCEAN_ACCESS_TOKEN",
    "DIGITALOCEAN_TOKEN",
    "FLY_ACCESS_TOKEN",
    "FLY_API_TOKEN",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CREDENTIALS",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "HCLOUD_TOKEN",
    "HEROKU_API_KEY",
    "NETLIFY_AUTH_TOKEN",
    "OP_SERVICE_ACCOUNT_TOKEN",
    "OP_SESSION_*",
    "PULUMI_ACCESS_TOKEN",
    "TF_TOKEN_*",
    "VAULT_TOKEN",
    "VERCEL_TOKEN",
    // Registries.
    "*_AUTHTOKEN",
    "CARGO_REGISTRIES_*_TOKEN",
    "CARGO_REGISTRY_TOKEN",
    "CI_REGISTRY_PASSWORD",
    "DOCKERHUB_TOKEN",
    "DOCKER_AUTH_CONFIG",
    "DOCKER_PASSWORD",
    "GEM_HOST_API_KEY",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "NODE_AUTH_TOKEN",
    "NPM_TOKEN",
    "NUGET_API_KEY",
    "POETRY_PYPI_TOKEN_*",
    "PYPI_API_TOKEN",
    "PYPI_TOKEN",
    "TWINE_PASSWORD",
    "UV_PUBLISH_PASSWORD",
    "UV_PUBLISH_TOKEN",
    "YARN_NPM_AUTH_TOKEN",
];

/// Without keys, signing a commit or asking for a password could only fail.
const GIT_SETTINGS: [(&str, &str); 3] =
    [("commit.gpgSign", "false"), ("tag.gpgSign", "false"), ("credential.helper", "")];

pub fn hide(policy: &mut Policy) {
    for place in places().into_iter().filter(|place| place.symlink_metadata().is_ok()) {
        policy.limit(place, Access::Hidden);
    }
    let names = std::env::vars_os().map(|(name, _)| name);
    policy.withheld.extend(names.filter(|name| holds_credential(&name.to_string_lossy())));

    let given = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
    let given: usize = given.unwrap_or(0);
    for (number, (key, value)) in (given..).zip(GIT_SETTINGS) {
        policy.set_variable(format!("GIT_CONFIG_KEY_{number}"), key);
        policy.set_variable(format!("GIT_CONFIG_VALUE_{number}"), value);
    }
    policy.set_variable("GIT_CONFIG_COUNT", given.saturating_add(GIT_SETTINGS.len()).to_string());
}

fn places() -> Vec<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let moved = MOVED
        .iter()
        .filter_map(|(name, below)| Some(named(name)?.iter().chain(Path::new(below)).collect()));
    let mut places: Vec<PathBuf> = moved.collect();
    places.extend(AgentName::ALL.iter().flat_map(|agent| OwnPlaces::of(*agent).sign_in));
    if let Some(config) = named(&"XDG_CONFIG_HOME") {
        let in_config = PLACES.iter().filter_map(|place| place.strip_prefix(".config/"));
        places.extend(in_config.map(|place| config.join(place)));
    }
    if let Some(home) = std::env::home_dir() {
        places.extend(PLACES.iter().chain([&KEYCHAINS]).map(|place| home.join(place)));
        let mixed = MIXED_FILES.iter().map(|file| home.join(file));
        let has_credential =
            |file: &PathBuf| fs::read_to_string(file).is_ok_and(|it| is_credential(&it));
        places.extend(mixed.filter(has_credential));
    }
    places
}

fn is_credential(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    CREDENTIAL_WORDS.iter().any(|word| text.contains(word))
}

fn holds_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    VARIABLES.iter().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == *pattern,
    })
}

/// Points tools away from the files that `policy` hides, to copies in `folder` without the keys.
pub fn offer_stand_ins(policy: &mut Policy, folder: &Path) -> Result {
    let Some(home) = std::env::home_dir() else { return Ok(()) };
    let is_hidden = |policy: &Policy, name: &str| {
        policy.access(&crate::sandbox::real_path(&home.join(name))) == Access::Hidden
    };
    if is_hidden(policy, ".netrc") {
        policy.set_variable("NETRC", "/dev/null");
    }
    if is_hidden(policy, NPM_SETTINGS) && std::env::var_os("NPM_CONFIG_USERCONFIG").is_none() {
        let settings = fs::read_to_string(home.join(NPM_SETTINGS)).unwrap_or_default();
        let harmless: String =
            settings.split_inclusive('\n').filter(|it| !is_credential(it)).collect();
        let copy = folder.join("npmrc");
        fs::write(&copy, harmless).map_err(Error::io("write", &copy))?;
        policy.set_variable("NPM_CONFIG_USERCONFIG", copy);
    }
    Ok(())
}
