# The agents and the operator's commands. No torch. Build from the repository's root.
FROM python:3.12.12-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/tonedown
RUN /opt/tonedown/bin/pip install --no-cache-dir --constraint constraints.txt '.[desk,llm,msk,registry]'
RUN rm -r /opt/tonedown/lib/python*/site-packages/tonedown/weights

FROM python:3.12.12-slim-bookworm
COPY --from=build /opt/tonedown /opt/tonedown
ENV PATH=/opt/tonedown/bin:$PATH
ENV TONEDOWN_HTTP_HOST=0.0.0.0
ENV TONEDOWN_HTTP_PORT=9464
USER 10001:10001
CMD ["tonedown", "worker"]
