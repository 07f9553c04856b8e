//! A loopback HTTP server whose every reply, or failure to reply, a test decides.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers, without the empty line.
    pub head: String,
    pub body: Vec<u8>,
}

impl Request {
    #[cfg(feature = "cli")]
    pub fn method(&self) -> &str {
        self.head.split(' ').next().unwrap()
    }

    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }
}

pub enum Reply {
    /// Sends these bytes, and closes the connection.
    Close(Vec<u8>),
    /// Sends these bytes, and then nothing until the client gives up.
    Hang(Vec<u8>),
    Reset,
}

impl Reply {
    /// `headers` are whole lines.
    pub fn with(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Self {
        let len = body.as_ref().len();
        let head = format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {len}\r\n{headers}\r\n"
        );
        Self::Close([head.as_bytes(), body.as_ref()].concat())
    }

    pub fn s3_error(status: u16, code: &str) -> Self {
        Self::with(status, "", format!("<Error><Code>{code}</Code></Error>"))
    }
}

pub struct Server {
    address: SocketAddr,
    log: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    head.truncate(head.len() - 2);
    let mut request = Request { head, body: vec![] };
    request.body = vec![0; request.header("content-length").map_or(0, |len| len.parse().unwrap())];
    reader.read_exact(&mut request.body).map(|()| request)
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            log: Arc::default(),
            stopped: Arc::default(),
        };
        let (log, stopped) = (server.log.clone(), server.stopped.clone());
        let serve = Arc::new(move |mut stream: TcpStream| {
            let request = read_request(&stream)?;
            log.lock().unwrap().push(request.clone());
            match answer(&request) {
                Reply::Close(bytes) => stream.write_all(&bytes),
                Reply::Hang(bytes) => {
                    stream.write_all(&bytes).and_then(|()| stream.read_exact(&mut [0]))
                }
                Reply::Reset => tokio::net::TcpSocket::from_std_stream(stream).set_zero_linger(),
            }
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(SeqCst)) {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}
