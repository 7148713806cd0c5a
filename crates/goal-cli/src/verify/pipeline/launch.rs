//! Looks through wrappers and interpreters, to what a simple command really runs.

use super::syntax::file_name;

/// What an interpreter was told to run.
pub enum Source<'a> {
    File(&'a str),
    /// The text after `sh -c`.
    ShellText {
        text: &'a str,
        exits_on_error: bool,
    },
}

/// A program's options, as far as it takes to find its first operand. Each list is parted by spaces.
struct Grammar {
    /// Options that take a value.
    valued: &'static str,
    /// Options with which it runs no file: it checks syntax, or has its program from elsewhere.
    without_file: &'static str,
}

/// The words from the real program on, without `env`, `timeout` and the like before it.
pub fn unwrapped(mut words: &[String]) -> &[String] {
    while let Some((program, arguments)) = words.split_first() {
        let (valued, arguments) = match (file_name(program), arguments) {
            ("env", _) => ("-u --unset", arguments),
            ("timeout", _) => ("-s -k --signal --kill-after", arguments),
            ("nice", _) => ("-n --adjustment", arguments),
            ("npx", _) => ("-p --package", arguments),
            ("exec" | "nohup" | "time", _) => ("", arguments),
            ("uv" | "poetry", [verb, arguments @ ..]) if verb == "run" => {
                ("-p -w --python --with --group --extra --project --package --env-file", arguments)
            }
            _ => break,
        };
        // Paths mean something else after a change of folder, and `-m` names a module.
        let grammar = Grammar { valued, without_file: "-C --chdir --directory -m --module" };
        let operands = grammar.operands(arguments).unwrap_or_default();
        let skipped = match file_name(program) {
            "timeout" => 1,
            "env" => operands.iter().take_while(|word| word.contains('=')).count(),
            _ => 0,
        };
        words = operands.get(skipped..).unwrap_or_default();
    }
    words
}

/// What `words`, which are [`unwrapped`], have an interpreter run.
pub fn source(words: &[String]) -> Option<Source<'_>> {
    let (program, arguments) = words.split_first()?;
    let name = file_name(program);
    let (valued, without_file) =
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "dash" | "zsh" => return shell_source(arguments),
            "bun" | "deno" => return bun_or_deno_source(arguments),
            _ if matches!(name, "." | "source") => ("", ""),
            "python" => ("-W -X", "-c -m -V -h"),
            "node" | "tsx" => (
                "-r --require --import --loader --env-file --tsconfig --test-reporter",
                "-c -e -p --check --eval --print --run",
            ),
            "ruby" => ("-I -r -E -W", "-c -e -S"),
            "perl" => ("-I -M -m", "-c -e -E"),
            "php" => ("-c -d", "-l -r --syntax-check"),
            // `uv run` takes a script in the place of a program.
            _ => return program.ends_with(".py").then_some(Source::File(program)),
        };
    Some(Source::File(Grammar { valued, without_file }.operands(arguments)?.first()?))
}

fn shell_source(arguments: &[String]) -> Option<Source<'_>> {
    let operands = Grammar { valued: "-o -O", without_file: "-n -s" }.operands(arguments)?;
    let options = &arguments[..arguments.len() - operands.len()];
    let has = |letter| options.iter().any(|it| short_options(it).contains(letter));
    let first = operands.first()?;
    if has('c') {
        Some(Source::ShellText { text: first, exits_on_error: has('e') })
    } else {
        Some(Source::File(first))
    }
}

fn bun_or_deno_source(arguments: &[String]) -> Option<Source<'_>> {
    let grammar = Grammar { valued: "-c -r --config --preload", without_file: "-e --eval --cwd" };
    let mut operands = grammar.operands(arguments)?;
    if operands.first()? == "run" {
        operands = grammar.operands(&operands[1..])?;
    }
    // A word without an extension is a subcommand, or a script of `package.json`.
    operands.first().filter(|word| word.contains('.')).map(|word| Source::File(word))
}

impl Grammar {
    /// The arguments after the options. `None` if an option says that no file is run.
    fn operands<'a>(&self, mut arguments: &'a [String]) -> Option<&'a [String]> {
        while let Some((option, rest)) = arguments.split_first() {
            if option == "--" {
                return Some(rest);
            }
            if !option.starts_with('-') || option == "-" {
                break;
            }
            arguments = if self.takes_next_word(option)? { rest.get(1..)? } else { rest };
        }
        Some(arguments)
    }

    /// `None` if `option` says that no file is run.
    fn takes_next_word(&self, option: &str) -> Option<bool> {
        let is_in = |list: &str, name: &str| list.split(' ').any(|it| it == name);
        if option.starts_with("--") {
            let name = option.split('=').next().unwrap_or(option);
            return (!is_in(self.without_file, name)).then(|| is_in(self.valued, option));
        }
        let mut letters = short_options(option).chars();
        while let Some(letter) = letters.next() {
            let name = format!("-{letter}");
            if is_in(self.without_file, &name) {
                return None;
            }
            if is_in(self.valued, &name) {
                return Some(letters.as_str().is_empty());
            }
        }
        Some(false)
    }
}

/// The letters of a word such as `-ec`. Empty for any other word.
pub fn short_options(word: &str) -> &str {
    word.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default()
}
