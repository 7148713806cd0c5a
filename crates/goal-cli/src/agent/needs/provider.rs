//! Where an agent's model is, and which of the user's cloud credentials it takes to get there.

use std::path::PathBuf;

use goal_settings::{AgentName, HostPattern};
use serde_json::Value;
use ureq::http::Uri;

use super::{OwnPlaces, settings_file};

const ANTHROPIC: &[&str] =
    &["api.anthropic.com", "claude.ai", "console.anthropic.com", "platform.claude.com"];
const OPENAI: &[&str] = &["api.openai.com", "auth.openai.com", "chatgpt.com"];
const GOOGLE: &[&str] =
    &["cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com", "oauth2.googleapis.com"];
const ALIBABA: &[&str] = &[
    "*.dashscope.aliyuncs.com",
    "chat.qwen.ai",
    "dashscope-intl.aliyuncs.com",
    "dashscope.aliyuncs.com",
    "portal.qwen.ai",
];
const OPENCODE: &[&str] = &["api.githubcopilot.com", "models.dev", "opencode.ai", "openrouter.ai"];

#[derive(Debug, Default)]
pub struct Provider {
    pub hosts: Vec<HostPattern>,
    /// A variable is needed if its name begins with one of these.
    pub variables: Vec<String>,
    /// In the user's home.
    pub key_folders: Vec<PathBuf>,
}

/// The names and the texts that the user has set an agent up with.
struct Configuration(Vec<(String, String)>);

impl Provider {
    pub fn of(agent: AgentName) -> Self {
        let (hosts, prefixes): (&[&[&str]], &[&str]) = match agent {
            AgentName::Claude => (&[ANTHROPIC], &["ANTHROPIC_"]),
            AgentName::Codex => (&[OPENAI], &["OPENAI_"]),
            AgentName::Gemini => (&[GOOGLE], &["GOOGLE_", "GEMINI_"]),
            AgentName::Qwen => (&[ALIBABA], &["OPENAI_", "DASHSCOPE_", "ANTHROPIC_"]),
            _ => (&[OPENCODE, ANTHROPIC, OPENAI, GOOGLE], &["OPENAI_", "ANTHROPIC_"]),
        };
        let mut provider = Self::default();
        provider.reach(hosts.concat());

        let configuration = Configuration::of(agent);
        for (name, text) in &configuration.0 {
            let is_own = name.chars().any(char::is_lowercase)
                || prefixes.iter().any(|it| name.starts_with(it));
            let name = name.to_ascii_lowercase().replace('_', "");
            if is_own && name.ends_with("baseurl") {
                provider.hosts.extend(host_of(text));
            }
            // Codex and Qwen Code name the variable, and opencode writes `{env:NAME}`.
            let variable = text.strip_prefix("{env:").and_then(|rest| rest.strip_suffix('}'));
            match (name.as_str(), variable) {
                ("envkey", _) if !text.is_empty() => provider.variables.push(text.clone()),
                ("apikey", Some(variable)) => provider.variables.push(variable.to_owned()),
                _ => {}
            }
        }
        provider.add_clouds(agent, &configuration);
        provider
    }

    fn add_clouds(&mut self, agent: AgentName, configuration: &Configuration) {
        let is_claude = agent == AgentName::Claude;
        if is_claude && configuration.is_on("CLAUDE_CODE_USE_BEDROCK")
            || configuration.names_provider("amazon-bedrock")
        {
            let region = configuration.get("AWS_REGION").unwrap_or("us-east-1");
            let services = ["bedrock", "bedrock-runtime", "oidc", "portal.sso", "sts"];
            self.reach(services.map(|service| format!("{service}.{region}.amazonaws.com")));
            self.use_cloud("AWS_", ".aws");
        }
        if is_claude && configuration.is_on("CLAUDE_CODE_USE_VERTEX")
            || agent == AgentName::Gemini && configuration.is_on("GOOGLE_GENAI_USE_VERTEXAI")
            || configuration.get("selectedType") == Some("vertex-ai")
            || configuration.names_provider("google-vertex")
        {
            let regions =
                ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"].map(|it| configuration.get(it));
            self.reach(
                regions.iter().flatten().map(|it| format!("{it}-aiplatform.googleapis.com")),
            );
            self.reach(["aiplatform.googleapis.com", "oauth2.googleapis.com"]);
            self.use_cloud("GOOGLE_", ".config/gcloud");
            self.key_folders
                .extend(configuration.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from));
        }
        if is_claude && configuration.is_on("CLAUDE_CODE_USE_FOUNDRY") {
            self.reach(["*.services.ai.azure.com", "login.microsoftonline.com"]);
            self.use_cloud("AZURE_", ".azure");
        }
    }

    fn reach(&mut self, hosts: impl IntoIterator<Item = impl AsRef<str>>) {
        self.hosts.extend(hosts.into_iter().filter_map(|host| HostPattern::parse(host.as_ref())));
    }

    fn use_cloud(&mut self, prefix: &str, folder: &str) {
        self.variables.push(prefix.to_owned());
        self.key_folders.extend(std::env::home_dir().map(|home| home.join(folder)));
    }
}

fn host_of(address: &str) -> Option<HostPattern> {
    let address: Uri = address.parse().ok()?;
    let usual_port = if address.scheme_str() == Some("http") { 80 } else { 443 };
    let port = address.port_u16().unwrap_or(usual_port);
    HostPattern::parse(&format!("{}:{port}", address.host()?))
}

impl Configuration {
    /// A project's own settings are left out, since an agent could have written those.
    fn of(agent: AgentName) -> Self {
        let text = |text: std::ffi::OsString| text.into_string().ok();
        let variables = std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
        let mut all = Self(variables.collect());
        for file in OwnPlaces::of(agent).settings {
            all.add("", &Value::Object(settings_file::read(&file).unwrap_or_default()));
        }
        all
    }

    fn add(&mut self, name: &str, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(name, value)| self.add(name, value)),
            Value::Array(items) => items.iter().for_each(|item| self.add(name, item)),
            Value::String(text) => self.0.push((name.to_owned(), text.clone())),
            other => self.0.push((name.to_owned(), other.to_string())),
        }
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| name == wanted).map(|(_, text)| text.as_str())
    }

    fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|text| !matches!(text, "" | "0" | "false"))
    }

    fn names_provider(&self, provider: &str) -> bool {
        let named = ["model", "model_provider"].map(|name| self.get(name));
        named.into_iter().flatten().any(|text| text.starts_with(provider))
    }
}
