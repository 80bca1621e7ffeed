# Triton with Tonedown's CPU and CUDA engines. Build from the repository's root.
FROM nvcr.io/nvidia/tritonserver:26.09-py3 AS server
COPY . /source
# CTranslate2, which runs the papers' translators, is built for CUDA 12, whichever CUDA torch and the image bring.
RUN pip install --no-cache-dir --break-system-packages --ignore-installed --constraint /source/constraints.txt \
        '/source[serve]' nvidia-cublas-cu12==12.8.4.1 \
    && rm -r /source && install -d -o 10001 -g 10001 /models
ENV LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/usr/local/lib/python3.12/dist-packages/nvidia/cublas/lib
ENV HOME=/tmp
ENV USER=tonedown
ENV TONEDOWN_MODEL_DIR=/models
# The models share the cores, so a thread with nothing to do sleeps after a short spin. Freed memory is kept for reuse.
ENV OMP_WAIT_POLICY=PASSIVE
ENV GOMP_SPINCOUNT=2000
ENV MALLOC_MMAP_THRESHOLD_=33554432
ENV MALLOC_TRIM_THRESHOLD_=134217728
USER 10001:10001
CMD ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config"]

# For a pod with no network: the shipped models, built in.
FROM server AS with-models
ARG TONEDOWN_MEMBERS TONEDOWN_LANGUAGES TONEDOWN_PRECISION TONEDOWN_STRATEGIES TONEDOWN_PIVOT HF_ENDPOINT
RUN --mount=type=secret,id=HF_TOKEN,uid=10001 \
    HF_TOKEN_PATH=/run/secrets/HF_TOKEN HF_HOME=/tmp/hub tonedown models build && rm -r /tmp/hub
