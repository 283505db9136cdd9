//! Compiles the dashboard to wasm and embeds it with the other assets, so that plain
//! `cargo build` and `cargo install` give the whole product.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    for watched in ["app", "src/domain", "style", "public", "docs/guia.md", "docs/receptores", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut bindings = wasm_bindgen_cli_support::Bindgen::new();
    bindings
        .input_path(compile_wasm(&out)?)
        .out_name("app")
        .web(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&out)?;

    fs::write(out.join("guide.html"), guide()?)?;

    let mut stylesheet = Vec::new();
    for file in files_in("style")? {
        stylesheet.extend(fs::read(file)?);
    }
    let mut assets = vec![
        ("app.css".to_owned(), stylesheet),
        ("app.js".to_owned(), fs::read(out.join("app.js"))?),
        ("app.wasm".to_owned(), fs::read(out.join("app_bg.wasm"))?),
    ];
    for file in files_in("public")? {
        let name = file.strip_prefix("public")?.display().to_string();
        assets.push((name, fs::read(file)?));
    }
    embed(&assets, &out)
}

fn compile_wasm(out: &Path) -> Result<PathBuf> {
    let libdir =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM_TARGET]).output()?;
    ensure!(
        Path::new(String::from_utf8(libdir.stdout)?.trim()).is_dir(),
        "the dashboard needs the wasm target: run `rustup target add {WASM_TARGET}`"
    );
    // Beside the profile folders, so that debug, release and clippy share one wasm build.
    let target = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("wasm");
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--locked", "--package", "infi-hydrate", "--profile", "wasm"])
        .args(["--target", WASM_TARGET, "--target-dir"])
        .arg(&target)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "the dashboard's wasm build failed");
    Ok(target.join(WASM_TARGET).join("wasm/infi_hydrate.wasm"))
}

/// The merchant's guide, with each link to a receiver replaced by the receiver itself.
fn guide() -> Result<String> {
    let mut markdown = fs::read_to_string("docs/guia.md")?.replace("`/referencia`", "[/referencia](/referencia)");
    for file in files_in("docs/receptores")?.iter().filter(|file| file.is_file()) {
        let name = file.strip_prefix("docs/receptores")?.display();
        markdown = markdown
            .replace(&format!("[{name}](receptores/{name})"), &format!("```\n{}```", fs::read_to_string(file)?));
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(
        &mut html,
        pulldown_cmark::Parser::new_ext(&markdown, pulldown_cmark::Options::ENABLE_TABLES),
    );
    Ok(html)
}

fn files_in(folder: &str) -> Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

/// Writes each asset in three encodings, and the table that `src/web/assets.rs` includes.
fn embed(assets: &[(String, Vec<u8>)], out: &Path) -> Result<()> {
    let mut fingerprint = DefaultHasher::new();
    assets.hash(&mut fingerprint);
    println!("cargo::rustc-env=ASSET_FINGERPRINT={:016x}", fingerprint.finish());

    let quality = if env::var("PROFILE")? == "release" { 11 } else { 1 };
    let mut table = String::from("&[");
    for (name, bytes) in assets {
        let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, quality, 22);
        brotli.write_all(bytes)?;
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(quality.min(9)));
        gzip.write_all(bytes)?;
        write!(table, "Asset {{ name: {name:?},")?;
        for (field, content) in [("plain", bytes), ("brotli", &brotli.into_inner()), ("gzip", &gzip.finish()?)] {
            let path = out.join(format!("{name}.{field}"));
            fs::write(&path, content)?;
            write!(table, "{field}: include_bytes!({path:?}),")?;
        }
        table.push_str("},");
    }
    Ok(fs::write(out.join("assets.rs"), table + "]")?)
}
