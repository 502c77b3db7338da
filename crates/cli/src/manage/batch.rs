//! Files of parameters: our lines, the tuples of Schaeffer's figure 5, and the `assign` blocks of Syzygy's files.

use cyclorama_cluster::hub::Parameter;

use super::names::parse_name;

/// Returns the file's parameters, or a message that begins with the number of the line at fault.
pub fn parse(text: &str) -> Result<Vec<Parameter>, String> {
    let text = text.replace("\r\n", "\n");
    // In Syzygy's files, only what stands in an `assign` block is a parameter.
    let is_syzygy = text.split(['\n', '\r']).any(|line| line.trim() == "<assign>");
    let mut parameters = Vec::new();
    // The number of the line that opened the current block.
    let mut block = None;
    for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
        match line {
            "<assign>" => block = Some(number),
            "</assign>" => block = None,
            _ if line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->")) => {}
            _ if line.contains("<assign>") => return Err(format!("line {number}: put <assign> on a line of its own")),
            _ if line.is_empty() || (is_syzygy && block.is_none()) => {}
            _ => parameters.push(parameter(line).map_err(|cause| format!("line {number}: {cause}"))?),
        }
    }
    match block {
        Some(number) => Err(format!("line {number}: this <assign> is never closed")),
        None => Ok(parameters),
    }
}

fn parameter(line: &str) -> Result<Parameter, String> {
    let fields: Vec<&str> = match line.strip_prefix('(') {
        Some(tuple) if tuple.split(')').skip(1).any(|after| after.trim_start().starts_with('(')) => {
            return Err("put each tuple on a line of its own".into());
        }
        Some(tuple) => {
            tuple.strip_suffix(')').ok_or("it does not end with \")\"")?.splitn(4, ',').map(str::trim).collect()
        }
        None => three_words_and_rest(line.strip_prefix("dset ").unwrap_or(line)),
    };
    let [host, group, key, value] = fields[..] else {
        return Err("expected \"HOST GROUP KEY VALUE\" or \"(HOST,GROUP,KEY,VALUE)\"".into());
    };
    if host.contains(['<', '/', ',']) {
        return Err(format!("\"{host}\" is no host; comments begin with #, and only tuples have commas"));
    }
    let value = (value != "NULL").then(|| value.to_owned());
    Ok(Parameter { host: parse_name(host)?, group: parse_name(group)?, key: parse_name(key)?, value })
}

/// Splits off up to three words. The rest, which may hold spaces, is the last field.
fn three_words_and_rest(line: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut rest = line.trim_start();
    while fields.len() < 3
        && let Some((word, after)) = rest.split_once(char::is_whitespace)
    {
        fields.push(word);
        rest = after.trim_start();
    }
    fields.push(rest);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_gives_fit_names_or_the_line_at_fault() {
        for intact in ["# ours\nh1 display.a eye right\n(h2,g,k,1, 2)\n", "<assign>\nh1 g k 1\nh2 g k NULL\n</assign>"]
        {
            assert_eq!(parse(intact).unwrap().len(), 2);
            for bytes in cyclorama_testbed::damaged(intact.as_bytes()).take(2000) {
                match parse(&String::from_utf8_lossy(&bytes)) {
                    Ok(all) => {
                        assert!(
                            all.iter().flat_map(|of| [&of.host, &of.group, &of.key]).all(|of| parse_name(of).is_ok())
                        )
                    }
                    Err(cause) => assert!(cause.starts_with("line "), "{cause}"),
                }
            }
        }
    }
}
